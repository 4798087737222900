# The study. Set your bucket and image here, and the image in cronjob.yaml too.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gdm-study
data:
  study.toml: |
    store = "s3://my-bucket/results"

    [recordings]
    files = "s3://my-bucket/recordings/sub-{subject}/ses-{session}_eeg.edf"
    classes = { left = "left", right = "right" }
    window = [0.5, 3.5]

    [preprocess]
    band = [8.0, 30.0]

    [learn]
    atom_seconds = 0.5

    [cluster]
    kind = "kubernetes"
    image = "registry.example.org/gdm:0.1.0"
    workers = 32
    memory = "4GB"
    secret = "gdm-storage"
