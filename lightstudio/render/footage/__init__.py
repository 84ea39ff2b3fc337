"""Clips on a device: points that stay, and take their colours from one frame after another."""
