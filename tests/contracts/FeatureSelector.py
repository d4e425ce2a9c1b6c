VARIANTS = [
    {},
    {"criterion": "bhattacharyya", "search": "branch_and_bound"},
    {"criterion": "mutual_information", "search": "mrmr"},
]
