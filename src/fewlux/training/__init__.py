"""PyTorch code that makes the networks. Nothing imports it unless the user trains one."""
