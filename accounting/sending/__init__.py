"""Signing messages and sending them to AMS or to a STOMP broker, in place of SSM."""
