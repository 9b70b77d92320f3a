# The paper's Table 4 as measurements: every scheme, with sizes chosen on people who are never evaluated.
schemes: all
shapes: [1, 2]
protocol: disjoint
