command: marrowbook build --profile study --only 06-comparison
commit: b05412e1524a836ebf258bb04a685d1e9c903f90
parameters:
  profile: study
  data: pbc
  listed: study-cells
  classes: null
  per_class: 400
  untuned: true
  n_folds: 3
  budget:
    siamese:
      epochs: 20
    real-cnn:
      epochs: 20
    quaternion-cnn:
      epochs: 20
    challenger:
      epochs: 20
  paper_budget:
    esn:
      units: 1000
    embedding-xception:
      epochs: 6
      learning_rate: 0.03
      anneal: true
    siamese:
      epochs: 20
    real-cnn:
      size: 50
      epochs: 20
    quaternion-cnn:
      size: 50
      epochs: 20
  curve_cells:
  - 10
  - 30
  - 100
  probe_cells: 400
  other_data: null
  final_task: all
  final_per_class: null
  final_budget: {}
  ablation_budget:
    epochs: 12
  rivals:
  - real-cnn
  - quaternion-cnn
  - features-svm
  ablation_cells: 2400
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
