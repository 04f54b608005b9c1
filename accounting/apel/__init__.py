"""APEL messages, and the queue from which SSM sends them."""
