"""Make models from folders of photos: train, adapt, calibrate, and train landmarks."""
