def greet(name):
    return f"Hi, {name}!"


def sign(name):
    return f"Yours, {name}"
