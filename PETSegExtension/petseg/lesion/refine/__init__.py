"""The default method: the chain, refined by a prior learned from simulated scans."""
