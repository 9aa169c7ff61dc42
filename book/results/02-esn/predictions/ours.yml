command: marrowbook build --profile study --only 02-esn
commit: 8b4921047c16d9384ecd99251e4bd0d138bf0168
parameters:
  profile: study
  data: pbc
  listed: study-cells
  classes: null
  per_class: 1000
  augmented: false
  test_share: 0.4
  train_patches: 623
  seeds: 5
  units:
  - 200
  - 500
  - 1000
  - 2000
  - 3000
  - 4000
  repeats:
  - 5
  - 5
  - 5
  - 5
  - 5
  - 5
  n_folds: 10
  trees:
  - 4
  - 16
  - 64
  - 128
  forest_repeats: 1
  small_units: 1000
  our_units: null
  source_cells: 31
  other_data: mll
  seed: 0
versions:
  python: 3.11.7
  keras: 3.16.0
  numba: 0.68.1
  numpy: 2.4.6
  numpy-quaternion: 2024.0.13
  opencv-python-headless: 5.1.0.95
  pandas: 3.1.2
  pillow: 13.0.0
  scikit-image: 0.26.0
  scikit-learn: 1.9.1
  scipy: 1.17.1
  statsmodels: 0.15.0
  tensorflow_cpu: 2.22.1
  xgboost-cpu: 3.2.0
hardware: 2 cores, AMD EPYC, Linux
fingerprint: null
