"""A network with one hidden layer, trained by Adam."""
