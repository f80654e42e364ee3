base: HuggingFaceTB/SmolLM2-135M-Instruct
layout: plain
records: [runs/arena/oracle.jsonl]
lora: {rank: 16, alpha: 32}
learning_rate: 6.0e-4
lesson_rows: 16
save_steps: 50
