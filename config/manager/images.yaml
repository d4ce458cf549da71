# Lets an overlay's "images" reach the RELATED_IMAGE_* variables too.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
