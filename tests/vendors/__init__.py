"""Loopback stand-ins for the providers, each refusing what its real service is known to refuse."""
