"""The interface for traces, the Pick tool and the BVH."""
