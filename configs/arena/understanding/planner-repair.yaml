base: HuggingFaceTB/SmolLM2-360M-Instruct
layout: plain
records: [runs/arena/understanding/planner-repair.jsonl]
lora: {rank: 16, alpha: 32}
learning_rate: 3.0e-4
# Enough for all the records of the tasks that share a set of tool names, which make one step.
lesson_rows: 128
save_steps: 25
