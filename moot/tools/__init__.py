"""What members may call before they draft."""
