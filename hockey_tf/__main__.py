"""`python -m hockey_tf` is `hockey-tf`."""

from hockey_tf.bin.main import main

main()
