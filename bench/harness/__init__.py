"""Times accrue and its peers, one at a time and on one input. No figure is kept for rows that are wrong."""
