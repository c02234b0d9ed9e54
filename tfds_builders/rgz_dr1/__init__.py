"""Radio Galaxy Zoo, first data release."""
