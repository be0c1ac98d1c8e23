from games.tictactoe import TicTacToe


class Narrow(TicTacToe):
    def __init__(self):
        super().__init__(rows=2, cols=3)
