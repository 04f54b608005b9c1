# How far does a ball fly? 100 jobs try each angle at each speed, and a last one picks the best.
max_jobs: 20
sequential:
  - name: throw
    for:
      angle: 5..50 by 5
      speed: 10..100 by 10
    run: |
      awk -v angle="$angle" -v speed="$speed" 'BEGIN {
        metres = speed ^ 2 * sin(angle * atan2(0, -1) / 90) / 9.81
        printf "%.1f m at %d degrees and %d m/s\n", metres, angle, speed
      }' >range
    outputs: [range]

  - name: best
    inputs: [{from: throw, file: range}]
    run: sort -rn throw-*/range | sed -n 1,3p
