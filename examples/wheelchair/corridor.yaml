# A corridor 1.2 m wide, from (0, 0) along x to (3.5, 0), and then left to (3.5, 3).
image: corridor.png
resolution: 0.025
origin: [-1.7, -1.1, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
