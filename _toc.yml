format: jb-book
root: book/index
parts:
  - caption: Chapters
    numbered: 1
    chapters:
      - file: book/01-cells
      - file: book/02-esn
      - file: book/03-embedding
      - file: book/04-siamese
      - file: book/05-quaternion
      - file: book/06-comparison
  - caption: Manual
    chapters:
      - file: book/verdicts
      - file: book/course
      - file: book/building
      - file: book/own-cells
      - file: book/full-size
      - file: book/publishing
      - file: book/speed
      - file: book/developing
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/api
      - file: book/references
