command: marrowbook build --profile study --only 05-quaternion
commit: c2219413fe0ba1d7fc268ca30b5b4377bc62c44f
parameters:
  profile: study
  data: mll
  listed: study-cells
  classes: null
  per_class: 130
  size: 50
  epochs: 40
  repeats: 3
  test_shares:
  - 0.1
  - 0.2
  - 0.3
  - 0.4
  - 0.5
  margin: 0.02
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
hardware: 2 cores, Intel(R) Xeon(R) Processor @ 2.80GHz, Linux
