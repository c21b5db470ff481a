"""Trials of trainyard as a lab server. Each fails on a fault, and else yields what it measured."""
