title: marrowbook
author: the marrowbook authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", _build, notebooks, src, tests, benchmarks, shared]

# papermill has executed the chapters already.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [book/references.bib]

# Set the address, https://github.com/OWNER/NAME, to give each chapter Binder and Colab buttons.
repository:
  url: ""
  branch: main

html:
  use_repository_button: false

launch_buttons:
  notebook_interface: ""
  binderhub_url: ""

sphinx:
  recursive_update: true
  extra_extensions:
    - helpers.book.enrich
    - helpers.book.findings
    - helpers.book.launch
    - helpers.book.mathml
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
  config:
    autodoc_default_options:
      exclude-members: set_fit_request, set_predict_request, set_predict_proba_request, set_score_request
    autodoc_member_order: bysource
    autodoc_mock_imports: [keras, tensorflow]
    autodoc_typehints: none
    bibtex_reference_style: author_year
    html_css_files: [marrowbook.css]
    html_math_renderer: mathml
    html_static_path: [book/static]
    # The theme's own top bar adds a second search box, and its hidden buttons disable a phone's menus.
    html_theme_options:
      navbar_persistent: []
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    nb_merge_streams: true
