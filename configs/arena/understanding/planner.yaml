base: HuggingFaceTB/SmolLM2-360M-Instruct
layout: plain
records: [runs/arena/understanding/oracle.jsonl]
prefix_trees: true
# Enough for all the records of the tasks that share a set of tool names, which make one step.
lesson_rows: 128
lora: {rank: 16, alpha: 32}
frozen_layers: 8
eight_bits: true
learning_rate: 8.0e-4
save_steps: 25
