base: HuggingFaceTB/SmolLM2-135M-Instruct
layout: plain
records: [runs/arena/understanding/oracle.jsonl]
lora: {rank: 16, alpha: 32}
learning_rate: 6.0e-4
# Enough for all the records of the tasks that share a set of tool names, which make one step.
lesson_rows: 128
save_steps: 25
