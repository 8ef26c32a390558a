"""What surrounds the network: corrections, bands and control limits, from held-out time."""
