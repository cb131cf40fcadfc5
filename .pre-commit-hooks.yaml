- id: memwatchd
  name: memwatchd check
  description: Fails on damage, automation lines or secrets in the project's memory files.
  entry: memwatchd check
  language: python
  pass_filenames: false
  always_run: true
