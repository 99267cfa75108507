"""Turns labelled videos into sharded TFRecords and a manifest. `train` also does this by itself.

hockey-tf prepare --data=DIR --out=DIR [--recipe=R]
"""

from hockey_tf.bin import launch, recipe_flags

DATA = launch.required_path("data", "A folder of labelled videos.")
OUT = launch.required_path("out", "A new or empty folder.")
SETTINGS = recipe_flags.define(only=("recipe", "seed", "width", "height", "crop", "split"))


def main(_: list[str]) -> None:
    launch.start_tensorflow()
    from hockey_tf.report import tables
    from hockey_tf.workflows.prepare import prepare

    manifest = prepare(DATA.value, OUT.value, **SETTINGS())
    summaries = manifest.splits.values()
    rows = [["Windows", *manifest.splits], ["All", *(str(each.windows) for each in summaries)]]
    rows += [[name, *(str(each.positives[name]) for each in summaries)] for name in manifest.classes]
    print(f"{tables.aligned(rows)}\n\n{manifest.folder}")


if __name__ == "__main__":
    launch.run(main)
