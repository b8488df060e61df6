// A game that leaves strings, arrays and objects with its engine. It is built twice, once with SECOND.
library reloaded_game;

{$MODE DELPHI}

uses
  kakan_heap, SysUtils, kakan_typed, kakan_math, kakan_records, kept;

const
  ThisBuild = {$IFDEF SECOND}2{$ELSE}1{$ENDIF};

type
  TFox = class(TCreature)
    function Build: Integer; override;
    procedure Misbehave; override;
  end;

var
  MadeEarly: string;
  Current: PKept;

function TFox.Build: Integer;
begin
  Result := ThisBuild;
end;

procedure TFox.Misbehave;
begin
  raise EConvertError.Create(Name + ' bites');
end;

function NewFox: TCreature;
begin
  Result := TFox.Create;
  Result.Name := 'fox ' + IntToStr(ThisBuild);
end;

procedure Report(const Text: string);
begin
  Current^.Report := Text;
end;

procedure PlayOn(var World: TKept);
var
  Job: PKakaJob;
begin
  if World.Elder = nil then
  begin
    World.Literal := 'a literal of the first build';
    World.Elder := NewFox;
    World.Renewed := NewFox;
  end;
  World.Early := MadeEarly;
  MadeEarly := '';
  World.Diary := World.Diary + IntToStr(ThisBuild);
  Insert(Length(World.Numbers), World.Numbers, Length(World.Numbers));
  KRenew(World.Renewed, TFox);
  World.Newborn.Free;
  World.Newborn := NewFox;
  World.Report := Format('%s; %s; %s; %s', [World.Literal, World.Early, World.Elder.Name,
    BoolToStr(World.Renewed is TFox, 'is a fox', 'is none')]);

  NewKakaTarget;
  Job := NewKakaJob;
  Job^.Visual := World.Stripe;
  Job^.Value := KColor(2 - ThisBuild, ThisBuild - 1, 0);
  KakaSubmit(World.Context, World.Recorder);
end;

procedure Obey(Data: Pointer);
begin
  case Current^.Order of
    Play: PlayOn(Current^);
    Fail: StrToInt('many');
    Provoke: Current^.Elder.Misbehave;
    Clear:
    begin
      Current^.Elder.Free;
      Current^.Renewed.Free;
      Current^.Newborn.Free;
      Finalize(Current^);
    end;
  end;
end;

function Step(World: PKept): TKStatus; cdecl;
begin
  Current := World;
  KOnException := Report;
  Result := KRunGame(World^.Api, Obey, nil);
end;

exports
  Step name 'step';

begin
  MadeEarly := 'made early by ' + IntToStr(ThisBuild);
end.
