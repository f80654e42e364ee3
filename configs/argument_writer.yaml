# `python -m data.arguments` writes the records.
base: HuggingFaceTB/SmolLM2-360M-Instruct
layout: plain
records: [runs/arguments/train.jsonl]
validation_records: [runs/arguments/validation.jsonl]
# A lesson has cases of one tool, whose description is then read once.
prefix_trees: true
lesson_rows: 6
lessons_per_step: 2
lora: {rank: 16, alpha: 32}
frozen_layers: 8
epochs: 2
eight_bits: true
learning_rate: 6.0e-4
# All of the held-out cases.
validation_lessons: 32
save_steps: 50
