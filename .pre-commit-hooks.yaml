- id: trainlint
  name: trainlint
  description: Finds the risky line in training scripts, notebooks and launch files.
  entry: trainlint check --force-exclude
  language: python
  files: '(?i)(\.(pyw?|ipynb|sh|bash|slurm|sbatch)|(^|[/_.-])backend([_.-][^/]*)?\.ya?ml)$'
  # One process sees the whole project, uses every core, and alone writes a fix that spans files.
  require_serial: true
