import solver


class Listener(solver.Progress):
    def __init__(self):
        self.notices = []

    def notice(self, message):
        self.notices.append(message)
