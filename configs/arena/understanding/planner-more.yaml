# The control for planner-repair.yaml: only the records differ.
base: HuggingFaceTB/SmolLM2-360M-Instruct
layout: plain
records: [runs/arena/understanding/planner-more.jsonl]
prefix_trees: true
# A lesson is then the records of one task.
lesson_rows: 1
lessons_per_step: 3
lora: {rank: 16, alpha: 32}
frozen_layers: 8
eight_bits: true
learning_rate: 4.0e-4
save_steps: 25
