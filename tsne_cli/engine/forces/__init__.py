"""The gradient of KL(P‖Q), as attraction and repulsion."""
