# The lock beside the other one-factor schemes, attacked on every split. It needs good embeddings:
#   faceveil run params/lock.yml -p data embeddings.npz
schemes: [gan_rp, ironmask, lock]
shapes: [2]
protocol: disjoint
fmr: 0.0001
attack_repeats: 10
