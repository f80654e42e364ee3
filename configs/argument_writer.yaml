# `python -m data.arguments` writes the records.
base: HuggingFaceTB/SmolLM2-360M-Instruct
layout: plain
records: [runs/arguments/train.jsonl]
validation_records: [runs/arguments/validation.jsonl]
lora: {rank: 16, alpha: 32}
learning_rate: 4.0e-4
epochs: 2
lesson_rows: 8
# All of the held-out cases.
validation_lessons: 24
save_steps: 20
