# A profile gives each chapter parameters that replace the defaults in its parameters cell.
# Where `data` is a list, the first set that is in the data home is used.
# Two keys are not parameters:
#   needs:  parameters that bring in further sets. With --data, one whose sets are absent keeps its default.
#   by_set: changes for a build on another named set. The study is recorded on each of these sets too.

quick:
  06-comparison:
    needs: {other_data: [pbc]}
    by_set: {mll: {other_data: pbc}}

study:
  01-cells: &introduction
    <<: &marrow {data: mll, listed: study-cells, per_class: null}
    budget: {}
    experts: true
    needs: {experts: [aml-lmu]}
  02-esn: &esn
    data: pbc
    listed: study-cells
    per_class: 1000
    test_share: 0.4
    units: [200, 500, 1000, 2000, 3000, 4000]
    repeats: [5, 5, 5, 5, 5, 5]
    seeds: 5
    n_folds: 10
    trees: [4, 16, 64, 128]
    small_units: 1000
    our_units: null
    source_cells: 31
    other_data: mll
    needs: {other_data: [mll]}
  03-embedding: &embedding
    <<: *marrow
    masks: wbc-masks
    attribute_cells: 300
    needs: {masks: [wbc-masks], attribute_cells: [wbcatt, pbc]}
    rounds: 3
    trees: 700
    width: 1.0
    ablation_folds: 3
    epochs: 40
    stages: [5, 10, 20, 30]
    learning_rate: 0.04
    our_budget: {}
    caps: [50, 100]
    image_size: 33
    image_epochs: 4
    imagenet: [resnet50]
    transfer_size: 65
    small_budget: {}
    explained_cells: 500
  04-siamese: &siamese
    <<: *marrow
    paper_size: 50
    n_folds: 5
    paper_epochs: 150
    short_epochs: 50
    stages: [10, 25, 50, 75, 100, 125]
    size: 64
    epochs: 40
    trees: 200
    episodes: 100
  05-quaternion: &quaternion
    data: [all-idb2, mll]
    listed: study-cells
    per_class: 800
    other_data: pbc
    other_per_class: 520
    needs: {other_data: [pbc]}
    size: 100
    epochs: 100
    stages: [5, 20, 50]
    repeats: 2
    seeds: 3
    control_draws: 6
  06-comparison: &comparison
    <<: *marrow
    curve_cells: [10, 30, 100]
    probe_cells: 400
    other_data: pbc
    needs: {other_data: [pbc]}
    final_task: seven
    final_per_class: null
    final_budget: {}
    # They train in pairs, so the two of a pair take about equally long.
    rivals: [quaternion-cnn, real-cnn, siamese, esn, embedding-xception, rotation-forest, features-svm]
    uncut: true
    tuned_rivals: [features-svm, embedding-xception]
    brief_epochs: [1, 4, 12]
    ablation_cells: 2400
    ablation_budget: {epochs: 12}
    by_set:
      pbc: {per_class: 400, untuned: true, other_data: null, final_task: all}
    budget:
      siamese: {epochs: 20}
      real-cnn: {epochs: 20}
      quaternion-cnn: {epochs: 20}
      challenger: {epochs: 20}
    paper_budget:
      esn: {units: 1000}
      embedding-xception: {epochs: 6, learning_rate: 0.03, anneal: true}
      siamese: {epochs: 20}
      real-cnn: {size: 50, epochs: 20}
      quaternion-cnn: {size: 50, epochs: 20}

paper:
  01-cells:
    <<: [&all-marrow {data: mll, listed: null, per_class: null}, *introduction]
  02-esn:
    <<: *esn
    per_class: 33
    augmented: true
    test_share: 0.34
    forest_repeats: 5
  03-embedding:
    <<: [*all-marrow, *embedding]
    segmentation: paper
    drop_partial: true
    ablation_folds: 9
    learning_rate: 0.001
    anneal: false
    caps: [1000, 2000]
    image_size: 257
    image_epochs: 40
    imagenet: [resnet50, xception]
    transfer_size: 257
    explained_cells: 2000
  04-siamese:
    <<: [*all-marrow, *siamese]
    paper_epochs: 50
    stages: [5, 10, 20, 30, 40]
  05-quaternion: {<<: *quaternion, repeats: 100, control_draws: 16}
  06-comparison:
    <<: [*all-marrow, *comparison]
    n_folds: 10
    budget: {}
    paper_budget: {}
    curve_cells: [10, 30, 100, 300, 1000, 3000]
    probe_cells: 3000
    ablation_cells: 20000
    ablation_budget: {}
    by_set:
      pbc: {other_data: null, final_task: all}
