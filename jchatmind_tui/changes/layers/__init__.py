"""From what a command wrote on a layer, to a proposal, and to the project."""
