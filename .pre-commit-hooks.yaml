- id: harvest-check
  name: harvest check
  description: Find the broken links and other faults of a folder of built files.
  entry: harvest check
  args: [public]
  language: python
  # A link breaks when its target goes, so the whole folder is read whichever files have changed.
  pass_filenames: false
  always_run: true
