"""From a stream of gaze directions to a steadier one, and to fixations, saccades and blinks."""
