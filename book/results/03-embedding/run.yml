command: marrowbook build --profile study --only 03-embedding
commit: 050416fca76fac84979e2d350d164f55c70d5f93
parameters:
  profile: study
  data: mll
  listed: study-cells
  classes: null
  per_class: null
  masks: wbc-masks
  attribute_cells: 300
  segmentation: default
  drop_partial: false
  rounds: 3
  ablation_folds: 3
  trees: 700
  width: 1.0
  epochs: 40
  stages:
  - 5
  - 10
  - 20
  - 30
  learning_rate: 0.04
  anneal: true
  our_budget: {}
  caps:
  - 50
  - 100
  image_size: 33
  image_epochs: 4
  imagenet:
  - resnet50
  transfer_size: 65
  small_budget: {}
  explained_cells: 500
  seed: 0
versions:
  python: 3.14.8
  keras: 3.16.0
  numba: 0.68.1
  numpy: 2.5.5
  numpy-quaternion: 2024.0.14
  opencv-python-headless: 5.1.0.95
  pandas: 3.1.2
  pillow: 13.1.0
  scikit-image: 0.26.0
  scikit-learn: 1.10.0
  scipy: 1.18.1
  statsmodels: 0.15.0
  tensorflow_cpu: 2.22.1
  xgboost-cpu: 3.4.1
hardware: 2 cores, AMD EPYC, Linux
