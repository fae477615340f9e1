"""What the stages hand each other, and the protocols that they implement."""
