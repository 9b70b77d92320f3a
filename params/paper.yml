# The paper's study: PCA and binary features of the embedded ORL faces, at every shape.
# These are the defaults, so this file is mainly a start for your own. docs/parameters.md lists every key.
schemes: [gan_rp]
shapes: all
