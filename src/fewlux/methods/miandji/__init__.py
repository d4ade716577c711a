"""The union of subspaces of Miandji, Kronander and Unger."""
