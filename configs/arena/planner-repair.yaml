base: HuggingFaceTB/SmolLM2-360M-Instruct
layout: plain
records: [runs/arena/planner-repair.jsonl]
lora: {rank: 16, alpha: 32}
learning_rate: 3.0e-4
lesson_rows: 16
save_steps: 50
