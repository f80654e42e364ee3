{"base": "tiny/llama", "lora": {"rank": 2, "alpha": 4}, "learning_rate": 0.01, "data": {"corpus": 0, "generated": 200}, "lesson_rows": 4, "shortlist": 3, "validation_lessons": 1}
