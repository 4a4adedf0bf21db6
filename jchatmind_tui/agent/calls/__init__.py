"""Running tool calls: a tool proposes, the policy and the user approve, and the executor carries it out."""
