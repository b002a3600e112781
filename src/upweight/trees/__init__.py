"""The tree engine: kernels for histograms, split search and partition, and the loop that grows a tree."""
