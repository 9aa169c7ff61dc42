command: marrowbook build --profile study --only 06-comparison
commit: 7f157eb95f278cf698edcc8bfc21f43971fcaf44
parameters:
  profile: study
  data: mll
  listed: study-cells
  classes: null
  per_class: null
  untuned: false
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
  other_data: pbc
  final_task: seven
  final_per_class: null
  final_budget: {}
  ablation_budget:
    epochs: 12
  rivals:
  - quaternion-cnn
  - real-cnn
  - siamese
  - esn
  - embedding-xception
  - rotation-forest
  - features-svm
  uncut: true
  tuned_rivals:
  - features-svm
  - embedding-xception
  brief_epochs:
  - 1
  - 4
  - 12
  ablation_cells: 2400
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
fingerprint: a398966628e4e19bc078237f061fe84c
